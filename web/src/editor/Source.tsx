import type { FlowFile } from "../api/files";

/** The file's text, with the lines that have problems marked. */
export function Source({ file }: { file: FlowFile }) {
  const faulty = new Set(file.outline.problems.map(({ line }) => line));
  return (
    <pre className="editor-source" role="region" aria-label="Source" tabIndex={0}>
      {file.text.split(/(?<=\n)/).map((line, at) => (
        <span key={at} data-faulty={faulty.has(at + 1)}>
          {line}
        </span>
      ))}
    </pre>
  );
}
