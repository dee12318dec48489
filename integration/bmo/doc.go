// Package bmo runs a real baremetal-operator on a real Kubernetes API server, for the tests in integration/metal3 and
// integration/e2e. Everything listens on loopback, and ends with its test.
//
// BMO_BIN names the operator's binary and BMO_CRDS its CRD folder; etcd and kube-apiserver must be on PATH.
package bmo
