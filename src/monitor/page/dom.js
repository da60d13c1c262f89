// Numbers as text, and elements. Whatever the server sends is only ever added as text.

export const whole = new Intl.NumberFormat('en').format;
export const short =
    new Intl.NumberFormat('en', {notation: 'compact', maximumSignificantDigits: 3}).format;

// Never 0% or 100% unless it is.
export function percent(part, all = 1) {
  if (!all) return '–';
  if (part === 0 || part === all) return `${100 * part / all}%`;
  return `${Math.min(99.9, Math.max(0.1, 100 * part / all)).toFixed(1)}%`;
}

export function bytes(count) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  const power = Math.min(Math.floor(Math.log2(Math.max(count, 1)) / 10), units.length - 1);
  return `${Number((count / 1024 ** power).toFixed(1))} ${units[power]}`;
}

export function duration(milliseconds) {
  const units = [['d', 86400e3], ['h', 3600e3], ['min', 60e3], ['s', 1e3]];
  const [unit, size] = units.find(([, length]) => milliseconds >= 2 * length) ?? ['ms', 1];
  return `${Math.round(milliseconds / size)} ${unit}`;
}

// html('p.note.red', 'text', child)
export function html(description, ...children) {
  const [tag, ...classes] = description.split('.');
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children);
  return node;
}

export function svg(tag, attributes, ...children) {
  const node = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export function styled(node, style) {
  Object.assign(node.style, style);
  return node;
}

// Each cell knows its heading, which a narrow screen shows above it.
export function table(headings, rows) {
  const cell = (content, column) => {
    const node = html('td', content);
    node.dataset.heading = headings[column];
    return node;
  };
  return html(
      'table', html('tr.headings', ...headings.map((heading) => html('th', heading))),
      ...rows.map((cells) => html('tr', ...cells.map(cell))));
}

// Leaves alone what has not changed, so that focus and scrolling survive.
export function update(parent, children) {
  children.forEach((child, index) => {
    const old = parent.childNodes[index];
    if (!old) {
      parent.append(child);
    } else if (old.isEqualNode(child)) {
      return;
    } else if (old.hasChildNodes() && old.cloneNode().isEqualNode(child.cloneNode())) {
      update(old, [...child.childNodes]);
    } else {
      old.replaceWith(child);
    }
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

// A part with no children is hidden, with its card. One that holds selected text stands still, and
// says so, until that has been copied.
export function show(id, children) {
  const part = document.getElementById(id);
  const selection = getSelection();
  const held = !selection.isCollapsed && selection.getRangeAt(0).intersectsNode(part) &&
      part.hasChildNodes();
  part.classList.toggle('held', held);
  if (held) return;
  update(part, children);
  (part.closest('.optional') ?? part).hidden = children.length === 0;
}
