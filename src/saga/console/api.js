export const signIn = (token) => sessionStorage.setItem('token', token.trim());

export const pathOf = (kind, id) => `${kind.path}/${encodeURIComponent(id)}`;

/** `path` is relative to the console, which may be served under any prefix. */
export async function call(method, path, body) {
  const token = sessionStorage.getItem('token');
  const response = await fetch(`.${path}`, {
    method,
    headers: { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) },
    body: body && JSON.stringify(body),
  });
  const isJson = response.headers.get('content-type')?.includes('json');
  const answer = isJson ? await response.json() : undefined;
  if (response.ok && (isJson || response.status === 204)) return answer;
  // An answer that is not ours comes from the sign-in or the proxy in front of us.
  throw Object.assign(
    new Error(answer?.detail ?? `The server answered ${response.status}. Sign in again, or reload.`),
    {
      wantsToken: response.headers.get('www-authenticate') === 'Bearer',
    },
  );
}
