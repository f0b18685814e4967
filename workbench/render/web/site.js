// In a report there is no server to search, so the entries are filtered here. Every word must occur.
const form = document.querySelector("form.filter");

function filter() {
  const words = form.elements.q.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const group of document.querySelectorAll(".group")) {
    const entries = [...group.querySelectorAll(".entry")];
    for (const entry of entries) {
      const text = `${entry.textContent} ${entry.dataset.words}`.toLowerCase();
      entry.hidden = !words.every((word) => text.includes(word));
    }
    group.hidden = entries.every((entry) => entry.hidden);
  }
}

form?.addEventListener("input", filter);
form?.addEventListener("submit", (event) => event.preventDefault());
