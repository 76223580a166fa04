import { Component, type ReactNode } from "react";
import { Alert, Empty } from "../ui/states";

interface Props {
  /** A fault is forgotten when this changes. */
  place: string;
  children: ReactNode;
}

interface State {
  place?: string;
  fault?: string;
}

/** Keeps a fault in one page, or a part of it that cannot be loaded, from blanking the window. */
export class Boundary extends Component<Props, State> {
  state: State = {};

  static getDerivedStateFromError(error: unknown): State {
    return { fault: String(error) };
  }

  static getDerivedStateFromProps({ place }: Props, state: State): State | null {
    return place === state.place ? null : { place, fault: undefined };
  }

  render() {
    if (!this.state.fault) return this.props.children;
    return (
      <Empty title="This page cannot be shown">
        If the server has been stopped or upgraded, reloading mends it. Otherwise it is a fault in Levada.
        <Alert>{this.state.fault}</Alert>
        <button type="button" onClick={() => location.reload()}>
          Reload
        </button>
      </Empty>
    );
  }
}
