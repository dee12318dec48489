// Package raid works out which volumes to create for a target_raid_config. It does no I/O.
//
// A target is a list of logical disks. A logical disk is met by an existing volume of the same level, size and
// drives. The plan has a new volume for each of the others, and never deletes one.
package raid
