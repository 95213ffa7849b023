// Asking the house for something. A failure is thrown with the house's own words.

export async function ask(address, body) {
  const headers = { "Hearth-Resident": document.body.dataset.resident ?? "" };
  const json = body && { method: "POST", headers: { ...headers, "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const sending = body instanceof File ? { method: "PUT", body } : json;
  const response = await fetch(address, { headers, ...sending }).catch(() => {
    throw new Error("The house cannot be reached. Is it running?");
  });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) {
    const message = answer.error?.message ?? `The house refused that (${response.statusText || response.status}).`;
    throw Object.assign(new Error(message), { status: response.status });
  }
  return answer;
}

export const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

export const newRequestId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
