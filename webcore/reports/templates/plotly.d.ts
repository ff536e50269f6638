// The parts of Plotly that the reports' scripts use.

interface Frame {
  name?: string;
  data: object[];
  traces?: number[];
  layout?: object;
}

interface Figure {
  data: object[];
  layout: {
    scene?: {
      camera?: { eye?: Record<"x" | "y" | "z", number> };
      domain?: { y?: [number, number] };
    };
  };
  frames?: Frame[];
}

/** An element that Plotly draws in. `data` is undefined until it does. */
interface Plot extends HTMLElement {
  data?: any[];
  layout?: object;
  on(type: string, listener: (event: any) => void): void;
}

declare const plotConfig: object;
declare const Plotly: {
  newPlot(plot: Plot, figure: Figure & { config: object }): Promise<Plot>;
  react(plot: Plot, data: object[], layout: object | undefined, config: object): Promise<Plot>;
  restyle(plot: Plot, changes: object, traceIndex: number): Promise<Plot>;
  relayout(plot: Plot, changes: object): Promise<Plot>;
  purge(plot: Plot): void;
};
