import { fetchPath } from "./server";

const pauseMs = 200;

/** A datalist with data-more has only the first names. This fills it with those that contain what is typed. */
export function followTyping(): void {
  let timer: number | undefined;
  document.addEventListener("input", ({ target }) => {
    if (target instanceof HTMLInputElement && target.list?.dataset.more) {
      clearTimeout(timer);
      timer = window.setTimeout(() => void refill(target), pauseMs);
    }
  });
}

async function refill(field: HTMLInputElement): Promise<void> {
  const { list, value } = field;
  const response = await fetchPath(`${list?.dataset.more}?q=${encodeURIComponent(value)}`).catch(() => null);
  if (!list || !response?.ok) {
    return;
  }
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById(list.id);
  if (fresh && field.value === value) {
    list.replaceChildren(...fresh.children);
  }
}
