// What the plan knows of a HelmChart.

/** The component registers this in a preview only. */
export interface ChartPreview {
  /** The paths of the values that the edit changes, and never the values themselves. */
  readonly changedValues: readonly string[];
}

/** The saved outputs of the `ChartData` step. */
export interface ChartHoldings {
  readonly name: string;
  readonly namespace: string;
  /** The data that an uninstall deletes, as it was at the last install or upgrade, such as `the claim shop/data`. */
  readonly holds: readonly string[];
}
