import { Idiomorph } from "idiomorph";
import { fetchPath, replacePage } from "./server";

const pauseMs = 500;

/** Keeps an apply's steps current, and reloads the page when it has ended or its move calls for other forms. */
export async function followProgress(panel: HTMLElement): Promise<void> {
  const stage = () => panel.querySelector<HTMLElement>("[data-stage]")?.dataset.stage;
  const first = stage();
  while (panel.querySelector("progress") && stage() === first) {
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
    try {
      const response = await fetchPath(`${panel.dataset.follow}/progress${location.search}`);
      if (response.redirected) {
        break;
      }
      if (response.ok) {
        // Replacing it all would take the focus from its pager, and have a screen reader miss what has changed.
        void Idiomorph.morph(panel, await response.text(), { morphStyle: "innerHTML" });
      }
    } catch {
      // The console may be restarting; it will know how the apply ended.
    }
  }
  // Not reload(), which would send the form again if this page is the answer to one.
  replacePage(`${panel.dataset.follow}${location.search}`);
}
