// Inlined in the viewer's sandboxed frame, which cannot call the server. It shows one section of a report at a time.
(() => {
  const STYLE = `<style>
    body { display: flex; flex-direction: column; gap: .4em; box-sizing: border-box; height: 100vh; max-width: none;
           margin: 0; padding: .5em .75em 0; font-size: 14px; }
    /* Plotly measures text in an svg element of its own. */
    body > :not(.selected, svg) { display: none; }
    body > * { flex: none; margin: 0; }
    body > select { align-self: start; max-width: 100%; padding: .2em; font: inherit; }
    body > .figure { flex: 1 0 300px; height: auto !important; min-height: 0; overflow: hidden; }
    /* A search's webs come before its charts. */
    body > .pair { grid-template-columns: repeat(auto-fit, minmax(min(100%, 360px), 1fr)); }
    #front, #curves { order: 1; }
    #original-view, #design-view { height: 380px !important; }
  </style>`;

  /** Maps each heading to the elements below it, if they include a figure or a table. */
  function listSections() {
    const sections = [...document.querySelectorAll("body > h2")].map((heading) => {
      const elements = [];
      for (
        let next = heading.nextElementSibling;
        next && !next.matches("h2");
        next = next.nextElementSibling
      ) {
        if (!next.matches("script, style")) elements.push(next);
      }
      return { title: heading.textContent, elements };
    });
    return sections.filter(({ elements }) =>
      elements.some((element) => element.matches(".figure, .pair, .table")),
    );
  }

  /** @param {string} initialTitle */
  function addSectionSelector(initialTitle) {
    const sections = listSections();
    const selector = Object.assign(document.createElement("select"), {
      className: "selected",
      ariaLabel: "View",
    });
    selector.append(...sections.map(({ title }) => new Option(title)));
    selector.selectedIndex = Math.max(
      0,
      sections.findIndex(({ title }) => title.startsWith(initialTitle)),
    );
    const showSection = () => {
      sections.forEach(({ elements }, index) => {
        for (const element of elements)
          element.classList.toggle("selected", index === selector.selectedIndex);
      });
      // Plotly resizes the figures that were drawn while hidden.
      dispatchEvent(new Event("resize"));
    };
    selector.addEventListener("change", showSection);
    document.body.prepend(selector);
    showSection();
  }

  addEventListener("message", ({ source, data }) => {
    if (source !== parent) return;
    // This also removes the window's listeners.
    document.open();
    addEventListener("DOMContentLoaded", () => addSectionSelector(data.section));
    addEventListener("dragover", (event) => event.preventDefault());
    addEventListener("drop", (event) => {
      event.preventDefault();
      parent.postMessage({ files: [...(event.dataTransfer?.files ?? [])] }, "*");
    });
    document.write(data.html.replace("</style>", `$&${STYLE}`));
    document.close();
  });
})();
