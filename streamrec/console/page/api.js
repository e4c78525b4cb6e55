// The client of the routes under /api/.

const TOKEN_STORAGE_KEY = "streamrec token";

class ApiError extends Error {
  constructor(status, body) {
    super(body.error);
    this.status = status;
    this.body = body;
  }
}

export const hasToken = () => sessionStorage.getItem(TOKEN_STORAGE_KEY) !== null;
export const saveToken = (token) => sessionStorage.setItem(TOKEN_STORAGE_KEY, token);

/** Returns the Response, or throws ApiError. A 401 also fires "unauthorized" on the window. */
export async function sendRequest(path, { method, query = {}, json, body, signal } = {}) {
  const parameters = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  const response = await fetch(`api/${path}?${new URLSearchParams(parameters)}`, {
    method,
    signal,
    body: json ? JSON.stringify(json) : body,
    headers: { Authorization: `Bearer ${sessionStorage.getItem(TOKEN_STORAGE_KEY)}` },
  }).catch((error) => {
    throw signal?.aborted ? error : new ApiError(0, { error: "The daemon cannot be reached." });
  });
  if (response.ok) return response;
  if (response.status === 401 && hasToken()) {
    sessionStorage.removeItem(TOKEN_STORAGE_KEY);
    dispatchEvent(new Event("unauthorized"));
  }
  const fallbackBody = { error: `The request failed (${response.status}).` };
  throw new ApiError(response.status, await response.json().catch(() => fallbackBody));
}

/** Returns the parsed body, or null for a 204. */
export async function fetchJson(path, options) {
  const response = await sendRequest(path, options);
  return response.status === 204 ? null : response.json();
}

/** Loads `path` into `image`, as a plain `src` cannot send the token. Returns false for a 204. */
export async function loadImage(image, path, options) {
  const response = await sendRequest(path, options);
  if (response.status === 204) return false;
  const url = URL.createObjectURL(await response.blob());
  image.src = url;
  await image.decode().finally(() => URL.revokeObjectURL(url));
  return true;
}

/** Runs `task` at most once per `intervalMs` while the page is visible, until `signal` aborts. */
export async function startPolling(intervalMs, signal, task, onError = () => {}) {
  while (!signal.aborted) {
    const timer = new Promise((resolve) => setTimeout(resolve, intervalMs));
    if (!document.hidden) await task().catch((error) => signal.aborted || onError(error));
    await timer;
  }
}
