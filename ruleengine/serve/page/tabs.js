// Tabs, by mouse and by keyboard.
import { byId } from "./parts.js";
import { emit } from "./state.js";

export const isOpen = (id) => !byId(id).hidden;

function show(list, id) {
  for (const tab of list.children) {
    const panel = byId(tab.getAttribute("aria-controls"));
    panel.hidden = panel.id !== id;
    tab.ariaSelected = String(!panel.hidden);
    tab.tabIndex = panel.hidden ? -1 : 0;
  }
}

export function openTab(id) {
  show(byId(`${id}-tab`).parentElement, id);
  emit("tab", id);
}

for (const list of document.querySelectorAll("[role=tablist]")) {
  const tabs = [...list.children];
  tabs.forEach((tab, at) => {
    tab.onclick = () => openTab(tab.getAttribute("aria-controls"));
    tab.onkeydown = ({ key }) => {
      const target = tabs.at({ ArrowLeft: at - 1, ArrowRight: (at + 1) % tabs.length, Home: 0, End: -1 }[key] ?? at);
      if (target !== tab) target.focus(), target.click();
    };
  });
  show(list, tabs[0].getAttribute("aria-controls"));
}
