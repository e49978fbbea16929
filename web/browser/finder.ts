import { fetchPath } from "./server";

const pauseMs = 120;

/** Lets "/" reach the search box, and makes that a combobox. The server renders the suggestions. */
export function startFinder(box: HTMLInputElement): void {
  let timer: number | undefined;
  let asking: AbortController | undefined;
  let list: HTMLElement | null = null;

  function show(next: HTMLElement | null): void {
    list?.remove();
    list = next;
    box.removeAttribute("aria-activedescendant");
    box.removeAttribute("aria-controls");
    box.ariaExpanded = String(list !== null);
    if (list) {
      box.setAttribute("aria-controls", list.id);
      // The box keeps the focus, or the list would be gone before the click.
      list.addEventListener("mousedown", (event) => event.preventDefault());
      box.form?.append(list);
      place();
    }
  }

  function place(): void {
    list?.style.setProperty("--below", `${box.getBoundingClientRect().bottom + 4}px`);
  }

  function stopAsking(): void {
    clearTimeout(timer);
    asking?.abort();
  }

  function close(): void {
    stopAsking();
    show(null);
  }

  async function suggest(): Promise<void> {
    stopAsking();
    if (!box.value.trim()) {
      show(null);
      return;
    }
    const { signal } = (asking = new AbortController());
    const html = await fetchPath(`/search/suggestions?q=${encodeURIComponent(box.value)}`, { signal })
      .then((response) => response.text())
      .catch(() => "");
    if (!signal.aborted) {
      // An error or the login page has no list. Enter then leads to a page that explains.
      show(new DOMParser().parseFromString(html, "text/html").getElementById("suggestions"));
    }
  }

  function chosen(): HTMLAnchorElement | null {
    return list?.querySelector('[aria-selected="true"]') ?? null;
  }

  function choose(option: HTMLElement | null | undefined): void {
    chosen()?.removeAttribute("aria-selected");
    box.removeAttribute("aria-activedescendant");
    if (option) {
      option.ariaSelected = "true";
      box.setAttribute("aria-activedescendant", option.id);
      option.scrollIntoView({ block: "nearest" });
    }
  }

  /** The box itself is a stop between the last suggestion and the first. */
  function move(step: number): void {
    const stops = [null, ...(list?.querySelectorAll("a") ?? [])];
    choose(stops.at((stops.indexOf(chosen()) + step) % stops.length));
  }

  box.role = "combobox";
  box.ariaAutoComplete = "list";
  box.ariaKeyShortcuts = "/";
  show(null);

  box.addEventListener("input", () => {
    stopAsking();
    choose(null);
    timer = window.setTimeout(() => void suggest(), pauseMs);
  });
  box.addEventListener("blur", close);
  box.addEventListener("keydown", (event) => {
    if (event.isComposing) {
      return;
    }
    if (event.key === "ArrowDown" && !list) {
      void suggest();
    } else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      move(event.key === "ArrowDown" ? 1 : -1);
    } else if (event.key === "Enter" && chosen()) {
      chosen()?.click();
    } else if (event.key === "Escape" && list) {
      close();
    } else {
      return;
    }
    event.preventDefault();
  });
  // What was typed while this script was still loading.
  if (document.activeElement === box) {
    void suggest();
  }
  window.addEventListener("resize", place);
  window.addEventListener("scroll", place, true);

  document.addEventListener("keydown", (event) => {
    const { target } = event;
    const typing = target instanceof HTMLElement && (target.isContentEditable || target.matches("input, textarea, select"));
    if (event.key === "/" && !typing && !event.ctrlKey && !event.metaKey && !event.altKey) {
      event.preventDefault();
      box.focus();
      box.select();
    }
  });
}
