// Questions to the server, where every model runs.

const trouble = document.querySelector("#trouble");

export function complain(message) {
  trouble.textContent = message;
  trouble.hidden = !message;
}

/** The server's answer, or null after showing what went wrong. */
export async function ask(name, request = {}) {
  try {
    const response = await fetch(`api/${name}`, {
      method: "POST",
      headers: { "Content-Type": "application/json", "Playground-Key": location.hash.slice(1) },
      body: JSON.stringify(request),
    });
    const answer = await response.json();
    complain(answer.error ?? "");
    return response.ok ? answer : null;
  } catch {
    complain("The playground has stopped. Run `nearwood play` again.");
    return null;
  }
}

/**
 * A function that runs `job`, one run at a time. Calls made during a run merge into one more run,
 * so a fast drag builds no queue and the last state always wins. `element` is busy meanwhile.
 */
export function coalesced(element, job) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    element.ariaBusy = "true";
    try {
      while (wanted) {
        wanted = false;
        await job();
      }
    } finally {
      running = false;
      element.ariaBusy = "false";
    }
  };
}
