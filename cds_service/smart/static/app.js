// Recalculates as the clinician types. The page works without this, by its buttons.
const form = document.querySelector("form");
let timer;
let latest = 0;

async function recalculate() {
  const turn = ++latest;
  const body = new URLSearchParams(new FormData(form));
  body.set("action", "recalculate-live");
  let page;
  try {
    const response = await fetch(location.href, { method: "POST", body });
    page = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    page = null;
  }
  if (turn !== latest) return; // a later keystroke has overtaken this answer
  const answered = page?.getElementById("status");
  if (answered && page.querySelector("[name=for_episode]").value !== form.elements.for_episode.value) return form.submit();
  // Results that do not follow the entries must not look as if they did.
  document.body.classList.toggle("stale", !answered);
  if (!answered) return report(page?.querySelector("h1")?.textContent ?? "heartcard did not answer");
  for (const part of document.querySelectorAll("[data-live]")) update(part, page.getElementById(part.id));
}

function update(part, fresh) {
  if (!fresh) return;
  for (const folded of part.querySelectorAll("details")) {
    fresh.querySelector(`#${CSS.escape(folded.id)}`)?.toggleAttribute("open", folded.open);
  }
  if (part.innerHTML === fresh.innerHTML) return;
  part.className = fresh.className;
  part.replaceChildren(...fresh.childNodes);
}

function report(cause) {
  const message = document.createElement("span");
  message.className = "problem";
  message.textContent = `${cause}. The results do not include your last change.`;
  document.getElementById("status").replaceChildren(message);
}

form.addEventListener("input", ({ target }) => {
  const entry = target.closest(".entry");
  if (!entry) return;
  entry.querySelector("[name=reset]").hidden = !entry.firstElementChild.value;
  clearTimeout(timer);
  timer = setTimeout(recalculate, target.tagName === "SELECT" ? 0 : 250);
});

form.addEventListener("click", (event) => {
  const { target } = event;
  if (target.name === "reset") {
    event.preventDefault();
    const field = document.getElementById(target.value);
    field.value = "";
    field.focus();
    field.dispatchEvent(new Event("input", { bubbles: true }));
  } else if (target.value === "recalculate") {
    event.preventDefault();
    recalculate();
  } else if ("copy" in target.dataset) {
    document.getElementById("note").select();
    // An EHR's frame is seldom granted the Clipboard API.
    if (document.execCommand("copy")) target.textContent = "Copied";
  } else if ("print" in target.dataset) {
    print();
  }
});
