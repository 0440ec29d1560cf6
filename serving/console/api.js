// Requests to the service. The token stays in this tab, and is sent by us and never by the browser.

export class NeedsToken extends Error {}

export const setToken = (token) => sessionStorage.setItem("token", token);
export const hasToken = () => Boolean(sessionStorage.getItem("token"));

export async function request(path, options = {}) {
  const token = hasToken() ? { authorization: `Bearer ${sessionStorage.getItem("token")}` } : {};
  let response;
  try {
    response = await fetch(path, { ...options, headers: { ...token, ...options.headers } });
  } catch {
    throw new Error("The service does not answer. Check that it is running, and try again.");
  }
  if (response.ok) return response;
  const cause = (await response.json().catch(() => null))?.error ?? `The service answered with status ${response.status}.`;
  if (response.status === 401) throw new NeedsToken(cause);
  throw Object.assign(new Error(cause), { missing: response.status === 404, conflict: response.status === 409, busy: response.status === 429 });
}

export const json = async (path, options) => (await request(path, options)).json();
