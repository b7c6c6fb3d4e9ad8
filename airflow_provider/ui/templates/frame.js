// A frame gets the system's theme, and the user may have chosen the other in Airflow.
if (window !== parent) {
  const airflow = parent.document.documentElement;
  const followTheme = () => {
    const scheme = airflow.classList.contains("dark") ? "dark" : "light";
    for (const each of document.querySelectorAll("html, .dq")) each.style.colorScheme = scheme;
  };
  const observer = new MutationObserver(followTheme);
  observer.observe(airflow, { attributeFilter: ["class"] });
  addEventListener("pagehide", () => observer.disconnect());
  followTheme();
}

// Airflow's frame may not load a new page in the window, so a link to one of Airflow's pages goes to its router.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  const isPlainClick = !(event.ctrlKey || event.metaKey || event.shiftKey);
  if (!link || !isPlainClick || window === parent || link.getAttribute("href").startsWith("#")) return;
  event.preventDefault();
  if (link.origin === location.origin) {
    parent.history.pushState(null, "", link.href);
    parent.dispatchEvent(new PopStateEvent("popstate"));
  } else {
    // A runbook: the frame may open no window, and most sites refuse to be shown in one.
    parent.open(link.href, "_blank", "noopener,noreferrer");
  }
});
