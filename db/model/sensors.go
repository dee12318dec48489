package model

// SensorSeries is one node's samples of one metric.
type SensorSeries struct {
	Metric string
	NodeID int64
	// The labels that name the node. The last two may be empty.
	NodeUUID, NodeName, InstanceUUID string
	// Samples has a line for each, from after the node's labels: `,sensor="Fan 1"} 5400`.
	Samples string
}
