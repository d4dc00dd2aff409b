export const signIn = (token) => sessionStorage.setItem('token', token.trim());

export const orderPath = (id) => `/orders/${encodeURIComponent(id)}`;

export async function call(method, path, body) {
  const token = sessionStorage.getItem('token');
  const response = await fetch(path, {
    method,
    headers: { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) },
    body: body && JSON.stringify(body),
  });
  const answer = response.status === 204 ? undefined : await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.detail), { status: response.status });
  return answer;
}
