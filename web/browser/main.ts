// Every page works without this script. It only saves clicks and reloads.
import { forgetSavedDraft } from "./drafts";
import { startFinder } from "./finder";
import { followTyping } from "./hints";

document.documentElement.classList.add("has-script");

// A control with data-submit sends its form when it changes, by the button that it names.
document.addEventListener("change", ({ target }) => {
  if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) {
    const button = target.dataset.submit;
    if (button !== undefined) {
      target.form?.requestSubmit(button ? document.getElementById(button) : null);
    }
  }
});

// A box with data-ticks ticks all of its form's that have that name.
document.addEventListener("change", ({ target }) => {
  if (target instanceof HTMLInputElement && target.dataset.ticks) {
    target.form?.querySelectorAll<HTMLInputElement>(`[name=${target.dataset.ticks}]`).forEach((box) => (box.checked = target.checked));
  }
});

const finder = document.querySelector<HTMLInputElement>("#finder");
if (finder) {
  startFinder(finder);
}

if (document.querySelector("[data-saved]")) {
  forgetSavedDraft();
}

if (document.querySelector("datalist[data-more]")) {
  followTyping();
}

const progress = document.querySelector<HTMLElement>("#progress[data-follow]");
if (progress) {
  void import("./progress").then(({ followProgress }) => followProgress(progress));
}

const editor = document.querySelector<HTMLFormElement>("form#editor");
if (editor) {
  // CodeMirror is large, and only this page needs it.
  void import("./editor").then(({ startEditor }) => startEditor(editor));
}

const pulse = document.querySelector<HTMLElement>("[data-live-from]");
if (pulse?.dataset.liveFrom) {
  void followPage(pulse.dataset.liveFrom);
}

async function followPage(address: string): Promise<void> {
  const [{ stayLive }, charts] = await Promise.all([import("./live"), document.querySelector(".chart") && import("./charts")]);
  await stayLive(address, charts?.startCharts() ?? (() => {}));
}
