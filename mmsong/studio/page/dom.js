// Small helpers for the page. Text always goes in as text: nothing here or elsewhere builds HTML from a string.

export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];
export const count = (number, noun, plural = `${noun}s`) => `${number} ${number === 1 ? noun : plural}`;
export const element = (tag, textContent = "") => Object.assign(document.createElement(tag), { textContent });

/** Give `list` a copy of the template for each item. The children that it has stay, and so does the focus. */
export function repeat(list, template, items, update) {
  while (list.children.length > items.length) list.lastElementChild.remove();
  while (list.children.length < items.length) list.append(template.content.firstElementChild.cloneNode(true));
  items.forEach((item, index) => update(list.children[index], item, index));
}

/** Offer these [value, label] pairs after the option without a value, and keep the choice if it is among them. */
export function offer(select, pairs) {
  const chosen = select.value;
  const blank = [...select.options].filter((option) => !option.value);
  select.replaceChildren(...blank, ...pairs.map(([value, label]) => new Option(label, value)));
  select.selectedIndex = Math.max(
    0,
    [...select.options].findIndex((option) => option.value === chosen),
  );
}

/** Give a field a value, and leave its caret alone if it has that already. A list that lacks it shows its first. */
export function fill(field, value) {
  if (field.value !== value) field.value = value;
  if (field.selectedIndex < 0) field.selectedIndex = 0;
}

/** Show a message above the bar, after any others. `kind` is "error" or "notice"; `offers` are actions by label. */
export function say(kind, text, offers = {}) {
  if ($$(`#${kind} span`).some((span) => span.textContent === text)) return;
  const message = element("p");
  message.append(element("span", text));
  for (const [label, onclick] of Object.entries(offers))
    message.append(Object.assign(element("button", label), { className: "link", onclick }));
  $(`#${kind}`).append(message);
}

export const complain = (error) => void (error.name === "AbortError" || say("error", error.message, error.offers));

export function unsay(text) {
  for (const span of $$("#message span")) if (span.textContent === text) span.parentNode.remove();
}

export function hush() {
  for (const message of $$("#message p")) message.remove();
}

/** Draw lines as pitch over time, a path a syllable. `pitches` are those that the height must hold. */
export function drawContour(svg, lines, pitches) {
  const notes = lines.flatMap((line) => line.syllables.flat());
  const paths = lines.flatMap((line) =>
    line.syllables.map((syllable, index) => {
      const path = document.createElementNS(svg.namespaceURI, "path");
      path.setAttribute("d", syllable.map((n) => `M${n.start} ${-n.pitch}h${0.88 * (n.end - n.start)}`).join(""));
      path.classList.toggle(
        "clash",
        Boolean(line.clashes?.some((clash) => clash.syllable === index + 1)),
      );
      return path;
    }),
  );
  svg.replaceChildren(...(notes.length ? paths : []));
  if (!notes.length) return;
  const [low, high] = [Math.min(...pitches) - 1, Math.max(...pitches) + 1];
  svg.setAttribute("viewBox", `${notes[0].start} ${-high} ${notes.at(-1).end - notes[0].start} ${high - low}`);
  svg.setAttribute("preserveAspectRatio", "none");
}

export const pitchesOf = (view) => new Set(view.lines.flatMap((line) => line.syllables.flat().map((n) => n.pitch)));
