// A trial takes an answer once its excerpt has played to the end.
let heard = null;

session.onsubject = (trial) => {
  const open = trial && trial.key === heard;
  plane.offer(open ? trial : null, open ? "" : "Listen to the whole excerpt first. If you hear nothing, press Play.");
};
player.audio.addEventListener("ended", () => {
  if (heard === session.subject.key) return;
  heard = session.subject.key;
  session.onsubject(session.subject);
});
byId("position").disabled = true;
byId("veil").onclick = () => player.play();
session.start();
