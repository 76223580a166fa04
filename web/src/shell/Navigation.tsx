import { History, Inbox, KeyRound, Workflow } from "lucide-react";
import { Link, useLocation } from "wouter";
import { links } from "../links";
import { counted, useWaiting } from "../pages/waiting";
import mark from "../ui/mark.svg";
import { ThemeSwitch } from "./ThemeSwitch";

const SECTIONS = [
  { label: "Flows", icon: Workflow, href: links.flows, covers: /^\/($|edit\/)/ },
  { label: "Runs", icon: History, href: links.runs, covers: /^\/runs/ },
  { label: "Approvals", icon: Inbox, href: links.approvals, covers: /^\/approvals/ },
  { label: "Secrets", icon: KeyRound, href: links.secrets, covers: /^\/secrets/ },
];

export function Navigation() {
  const [location] = useLocation();
  const waiting = useWaiting().data?.length ?? 0;
  return (
    <nav className="shell-navigation" aria-label="Sections">
      <img src={mark} alt="Levada" width={28} height={28} />
      {SECTIONS.map(({ label, icon: Icon, href, covers }) => (
        <Link key={href} href={href} aria-current={covers.test(location) ? "page" : undefined}>
          <Icon />
          {label}
          {href === links.approvals && waiting > 0 && (
            <span className="shell-count" role="img" aria-label={`${counted(waiting)} waiting`}>
              {counted(waiting)}
            </span>
          )}
        </Link>
      ))}
      <ThemeSwitch />
    </nav>
  );
}
