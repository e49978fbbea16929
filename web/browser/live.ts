import { Idiomorph } from "idiomorph";
import { fetchPath, replacePage } from "./server";

const pauseMs = 2000;
const patienceMs = 10_000;

/** Keeps the parts marked data-live current from the page at an address. Only what differs is touched. It ends at a page with data-live-ended. */
export async function stayLive(address: string, onRefresh: () => void): Promise<void> {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
    if (document.hidden) {
      continue;
    }
    const answer = await read(address);
    if (answer === "gone") {
      replacePage(address);
      return;
    }
    document.documentElement.classList.toggle("is-cut-off", answer === "failed");
    if (answer !== "failed") {
      document.querySelectorAll("[data-live]").forEach((part) => morph(part, answer.getElementById(part.id)));
      onRefresh();
      if (answer.querySelector("[data-live-ended]")) {
        return;
      }
    }
  }
}

/** A page is gone when its subject is deleted, or the session has ended. */
async function read(address: string): Promise<Document | "gone" | "failed"> {
  try {
    const response = await fetchPath(address, { signal: AbortSignal.timeout(patienceMs) });
    if (response.redirected || response.status === 403 || response.status === 404) {
      return "gone";
    }
    return response.ok ? new DOMParser().parseFromString(await response.text(), "text/html") : "failed";
  } catch {
    return "failed";
  }
}

function morph(part: Element, fresh: Element | null): void {
  if (fresh) {
    void Idiomorph.morph(part, fresh, {
      callbacks: {
        beforeNodeMorphed: (node) => !(node instanceof HTMLElement && node.dataset.drawn !== undefined),
        beforeAttributeUpdated: (name, element) => !isTheReaders(name, element),
      },
    });
  }
}

/** What the reader has opened, ticked or typed. */
function isTheReaders(attribute: string, element: Element): boolean {
  return attribute === "open" || attribute === "checked" || (attribute === "value" && element.matches("input[type=search]"));
}
