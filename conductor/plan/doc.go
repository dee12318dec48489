// Package plan says which steps a request becomes, and whether a node is fit for it. It does no I/O, so the API
// process can use it to accept a request, and a conductor to extend a plan later.
//
// Terms:
//   - A plan is a list of named steps with a cursor (model.Plan). Package steps has the code behind each name.
//   - A sequence is a run of steps that several plans share, such as booting the agent.
//   - A requested step is what Ironic calls a clean, deploy or service step, such as bios.factory_reset. It is
//     our own if the conductor carries it out, and the agent's otherwise. A reserved one works on any interface.
//   - A guarded plan first checks that no other node has its machine in use.
//   - The subject of a BMC change is what it changes: the BIOS settings, the RAID volumes or a firmware component.
package plan
