const heights = JSON.parse(byId("cut").dataset.heights);

byId("cut").oninput = () => {
  const height = Number(byId("cut").valueAsNumber.toPrecision(3));
  const count = 1 + heights.filter((each) => each > height).length;
  byId("level").setAttribute("d", `M0 ${1 - height / byId("cut").max}H1`);
  byId("threshold").textContent = `--threshold ${height} gives ${count} cluster${count > 1 ? "s" : ""}`;
};

// The cut starts where the tree has as many branches as there are clusters.
const levels = [Number(byId("cut").max), ...heights.toSorted((a, b) => b - a), 0];
byId("cut").value = (levels[DATA.groups.length - 1] + levels[DATA.groups.length]) / 2;
byId("cut").oninput();
