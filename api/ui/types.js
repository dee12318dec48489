// The answers of the routes under /unironic/, as far as the dashboard reads them. Times are RFC 3339.

/** @typedef {{uuid: string, name?: string}} NodeName */
/**
 * @typedef {NodeName & {provision_state: string, since: string, category: string, problem?: string, power_state?: string,
 *   driver?: string, conductor_group?: string, resource_class?: string, maintenance?: boolean, fault?: string,
 *   health?: string, owner?: string, lessee?: string}} Summary
 */
/** @typedef {'power' | 'provision' | 'delete' | 'traits' | 'run_runbook'} Permission */
/**
 * @typedef {{user: ?string, system_roles: string[], projects: {project: string, name: string}[], signed_in: boolean,
 *   may: Record<Permission, {everywhere: boolean, as_owner: string[], as_lessee: string[]}>}} Caller
 */
/** @typedef {{uuid: string, name: string, owner: ?string}} Runbook */
/** @typedef {NodeName & {provision_state: string, action: string, reason: string, erases_disks: boolean, value: string}} PlannedNode */
/** @typedef {{runbook: {steps: string[], digest: string}, erasing: number, warnings?: string[], nodes: PlannedNode[]}} RolloutPreview */
/** @typedef {'pending' | 'working' | 'succeeded' | 'failed' | 'skipped'} RolloutNodeState */
/**
 * @typedef {NodeName & {state: RolloutNodeState, action: string, value: string, reason: string, provision_state?: string,
 *   started_at: ?string, ended_at: ?string}} RolloutNode
 */
/**
 * @typedef {{uuid: string, state: 'running' | 'paused' | 'cancelling' | 'cancelled' | 'finished', reason: string, select: string,
 *   runbook: {name: string, steps: string[]}, batch: number, max_failures: number, one_per: string, started_by: string,
 *   created_at: string, ended_at: ?string, counts: Record<RolloutNodeState | 'total', number>, may_control: boolean,
 *   nodes?: RolloutNode[]}} Rollout
 */
/** @typedef {Summary & {values?: Record<string, string | number | boolean | string[] | number[]>}} Row */
/** @typedef {{nodes: number, maintenance: number, categories: Record<string, number>, states: Record<string, number>}} Totals */
/**
 * @typedef {{nodes: Row[], next_marker?: string, total?: number, unknown?: number, unknown_by_key?: Record<string, number>,
 *   totals?: Totals, deleted?: (NodeName & {deleted_at: string})[]}} Found
 */
/** @typedef {{name: string, type: string, list: boolean, sortable: boolean, values?: string[], help: string}} QueryKey */
/** @typedef {{problem: string, title: string, advice: string, count: number, nodes: (Summary & {text?: string})[]}} Group */
/** @typedef {{now: string, nodes: number, groups: Group[]}} Attention */
/** @typedef {{at?: string, code: string, severity: string, change?: string, text: string, by: string, request_id?: string}} Reason */
/** @typedef {{name: string, task?: string}} Step */
/** @typedef {Step & {operation: string, request_id?: string, started_at: string, ended_at?: string, outcome: string}} StepRun */
/**
 * @typedef {{purpose: string, steps: Step[], done: number, step_since?: string, conductor?: string,
 *   waiting_for?: string, deadline?: string, failure?: string, stalled?: boolean}} Work
 */
/**
 * @typedef {{id: string, label: string, requests: {method: string, path: string, version: string, body?: object}[],
 *   erases_disks: boolean, deletes_node: boolean, lifts_maintenance?: string}} Action
 */
/** @typedef {{text: string, commands?: string[], action?: Action}} Way */
/** @typedef {{lines?: string[], note?: string, operation?: string, path?: string}} ConsoleQuote */
/** @typedef {{operation: string, started_at: string, outcome: string, size: number, path: string}} Recording */
/** @typedef {{milestones?: {name: string, at: string}[], agent_version?: string, last_heartbeat?: string}} Boot */
/** @typedef {{log: string, id?: string, bmc_time?: string, severity?: string, message: string, may_be_old?: boolean}} LogEntry */
/**
 * @typedef {{health_report?: {level: string, since: string, text: string},
 *   hardware_log?: {note: string, entries?: LogEntry[], earlier?: LogEntry[]}}} Hardware
 */
/**
 * @typedef {Summary & Hardware & {now: string, deleted: boolean, target_provision_state?: string, cause: Reason, request?: Reason,
 *   maintenance_cause?: Reason, last_error?: string, warnings?: Reason[], notes?: string[], work?: Work, boot?: Boot,
 *   agent_logs?: {at: string, operation: string, size: number, path?: string}[], problem_title?: string, advice?: string,
 *   ways_out?: Way[], owner?: string, lessee?: string, protected?: boolean, timeline?: StepRun[], history?: Reason[],
 *   history_is_cut?: boolean, live_console?: string, console?: ConsoleQuote, recordings?: Recording[]}} Explanation
 */
/**
 * @typedef {{name: string, pid?: number, conductor_group: string, alive: boolean, started_at: string, heard_at: string,
 *   expires_at: string, plans: number, polls: number, nodes: NodeName[]}} Conductor
 */
/** @typedef {{conductor_group: string, nodes: number, running: number, due: number, waiting: number, stalled: number}} GroupLoad */
/** @typedef {{now: string, conductors: Conductor[], groups: GroupLoad[]}} Loads */
/**
 * @typedef {{node_uuid: string, node_name: ?string, created_at: string, severity: string, event: string, reason: string,
 *   event_type: string, code: string}} StreamEvent
 */
/**
 * @typedef {{driver_info: Record<string, unknown>, instance_info: Record<string, unknown>, boot_interface: string, deploy_interface: string,
 *   boot_mode: ?string, secure_boot: ?boolean, instance_name: ?string, instance_uuid: ?string, owner: ?string, lessee: ?string,
 *   traits: string[], description: ?string, protected: boolean, retired: boolean}} IronicNode
 */
/** @typedef {{address: string, name: ?string, pxe_enabled: boolean, physical_network: ?string, local_link_connection: ?Record<string, unknown>}} Port */
/** @typedef {{disks?: Record<string, unknown>[], interfaces?: Record<string, unknown>[]}} Inventory */
/** @typedef {{component: string, initial_version: string, current_version: string}} Firmware */
/** @typedef {{name: string, value: ?string}} BIOSSetting */
/**
 * @typedef {{node: NodeName, step: string, runbook: string, outcome: string, scope: string, method: string, summary: string, error: string,
 *   disks: {name: string, serial: string, model: string, size_bytes: number, scope: string, skipped: string}[],
 *   disks_source: string, ended_at: string, requested_by: string}} Erasure
 */
/**
 * @typedef {{text: string, color?: string, background?: string, bold?: boolean, underline?: boolean, reverse?: boolean,
 *   cursor?: boolean}} Span
 */
/**
 * @typedef {{columns: number, rows: number, changed: Record<string, Span[]>, scrolled?: string[],
 *   application_keys?: boolean}} ScreenUpdate
 */
/** @typedef {{state?: string, reason?: string, dropped?: string, screen?: ScreenUpdate}} ConsoleMessage */
/**
 * A view fills its element, and is told of each change of the fleet until the signal aborts.
 * @typedef {(root: HTMLElement, signal: AbortSignal, address: {node: string, query: URLSearchParams}) => () => void} View
 */

export {};
