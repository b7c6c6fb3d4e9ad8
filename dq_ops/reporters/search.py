"""The overview's search box: the only script in any page, and the policy that lets it alone run."""

import base64
import hashlib

SCRIPT = """
const box = document.querySelector("#search");
const rows = [...document.querySelectorAll("[data-words]")];
const narrow = () => {
  const words = box.value.toLowerCase().split(/\\s+/);
  for (const row of rows) row.hidden = !words.every(word => row.dataset.words.includes(word));
  const found = rows.filter(row => !row.hidden).length;
  document.querySelector("#found").textContent = box.value ? `${found} of ${rows.length}` : "";
};
box.addEventListener("input", narrow);
box.hidden = false;
"""

_digest = base64.b64encode(hashlib.sha256(SCRIPT.encode()).digest()).decode()
SEARCH_POLICY = f"script-src 'sha256-{_digest}'"
