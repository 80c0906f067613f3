const byId = (id) => document.getElementById(id);
const clamp = (value, low = -1, high = 1) => Math.max(low, Math.min(high, value));
const percent = (share) => `${100 * share}%`;

// Text goes in as text, never as markup.
function element(tag, { style, ...properties } = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  Object.assign(made.style, style);
  made.append(...children);
  return made;
}

const swatch = (colour) => element("span", { className: "swatch", style: { background: colour } });

function clock(seconds) {
  const text = new Date(1000 * Math.round(seconds)).toISOString().slice(11, 19);
  return text.replace(/^00:0?|^0/, "");
}

function say(text, problem = false) {
  byId("status").textContent = text;
  byId("status").classList.toggle("problem", problem);
}

// By the key's name in lower case. Only the arrows repeat while they are held.
const shortcuts = {};

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const typing = event.target.matches("select, input:not([type=range], [type=checkbox])");
  const pressing = key === "enter" ? "button, summary, a" : key === " " && "summary, [type=checkbox]";
  const command = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (event.repeat && key === "enter") event.preventDefault();
  if (typing && key === "escape") event.target.blur();
  if (typing || command || !shortcuts[key] || (pressing && event.target.matches(pressing))) return;
  event.preventDefault();
  if (!event.repeat || key.startsWith("arrow")) shortcuts[key](event);
});

// A clicked button would keep the focus, and the next key would press it again.
document.addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
