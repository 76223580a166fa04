import { TriangleAlert } from "lucide-react";
import { Link } from "wouter";
import { links } from "../links";
import type { FileProblem, ListedFlow } from "./listed";

const PROBLEMS_SHOWN = 3;

export function BrokenFiles({ broken, served }: { broken: [string, FileProblem[]][]; served: ListedFlow[] }) {
  const servedFiles = new Set(served.map((flow) => flow.file));
  return (
    <section className="stack" aria-label="Files with problems">
      <h2>Files with problems</h2>
      {broken.map(([file, problems]) => (
        <div key={file} className="card pages-broken">
          <div className="row">
            <TriangleAlert />
            <Link className="pages-name" href={links.editor(file)}>
              {file}
            </Link>
            <span className="pages-note">
              {servedFiles.has(file) ? "Its last good version is served" : "Not served"}
            </span>
          </div>
          <ul>
            {problems.slice(0, PROBLEMS_SHOWN).map(({ line, message, hint }, position) => (
              <li key={position}>
                {line && <span className="muted">Line {line}: </span>}
                {message}
                {hint && `; ${hint}`}
              </li>
            ))}
            {problems.length > PROBLEMS_SHOWN && <li className="muted">and {problems.length - PROBLEMS_SHOWN} more</li>}
          </ul>
        </div>
      ))}
    </section>
  );
}
