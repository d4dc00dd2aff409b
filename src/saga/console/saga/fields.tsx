/** Two answers, each with what it leads to. None is chosen beforehand. */
export function Choice({
  question,
  answers,
}: {
  question: string;
  answers: Record<'done' | 'refused', [string, string]>;
}) {
  return (
    // An answer is dropped when it would no longer mean what the clerk read.
    <fieldset key={JSON.stringify(answers)}>
      <legend>{question}</legend>
      {Object.entries(answers).map(([value, [answer, follows]]) => (
        <label key={value} class="choice">
          <input type="radio" name="outcome" value={value} required />
          <span>
            <strong>{answer}.</strong> {follows}
          </span>
        </label>
      ))}
    </fieldset>
  );
}

export const ResultField = ({ isOpen }: { isOpen?: boolean }) => (
  <details open={isOpen}>
    <summary>Give the later steps a value</summary>
    <label>
      Value, as JSON
      <input name="result" autocomplete="off" placeholder='{ "id": "7" }' />
    </label>
  </details>
);

export function resultIn(text?: string): unknown {
  try {
    return text ? JSON.parse(text) : undefined;
  } catch {
    throw new Error('The value must be JSON, such as 450 or { "id": "7" }.');
  }
}
