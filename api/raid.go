package api

import (
	"math"
	"net/http"

	"unironic/db/model"
)

const noRAID = "no-raid"

// logicalDiskProperties are the members of a logical disk, as checked and as described to clients.
var logicalDiskProperties = map[string]struct {
	shape       shape
	description string
}{
	"raid_level": {
		oneOf("JBOD", "0", "1", "2", "5", "6", "1+0", "5+0", "6+0"),
		"The RAID level, as a string: JBOD, 0, 1, 2, 5, 6, 1+0, 5+0 or 6+0. Required.",
	},
	"size_gb": {
		either(`a whole number or "MAX"`, integer(0, math.MaxInt64), oneOf("MAX")),
		"The size in GiB, or MAX for all the space that is left. Required.",
	},
	"volume_name":              {anyText, "A name for the logical disk. Optional."},
	"is_root_volume":           {strictBool, "Whether the image goes on this disk; at most one can be. Optional."},
	"share_physical_disks":     {strictBool, "Whether other logical disks may use the same physical disks. Optional."},
	"disk_type":                {oneOf("hdd", "ssd"), "The kind of physical disk to use: hdd or ssd. Optional."},
	"interface_type":           {oneOf("sata", "scsi", "sas"), "The bus of the physical disks: sata, scsi or sas. Optional."},
	"number_of_physical_disks": {integer(1, math.MaxInt32), "How many physical disks to use; by default the fewest for the level. Optional."},
	"controller":               {anyText, "The controller to use, or software. Required with physical_disks, otherwise optional."},
	"physical_disks": {
		either("a list of names, or of at least two device hints", listOf(0, anyText), listOf(2, anyObject)),
		"The physical disks to use: the controller's names for them, or device hints for software RAID. Optional.",
	},
}

func raidRoutes() []route {
	return []route{
		{
			method: http.MethodPut, pattern: "/v1/nodes/{node}/states/raid", status: http.StatusNoContent,
			since: 12, early: http.StatusNotAcceptable, document: true, handle: onNode(setTargetRAID),
		},
		{
			method: http.MethodGet, pattern: "/v1/drivers/{driver}/raid/logical_disk_properties", status: http.StatusOK,
			since: 12, early: http.StatusNotAcceptable, handle: onDriver(describeLogicalDisks),
		},
	}
}

func setTargetRAID(c *call, n *node) (any, error) {
	config, ok := c.body.(model.Object)
	if !ok {
		return nil, invalid("The request body must be a JSON object.")
	}
	return nil, c.editNode(n, func(locked *node) error {
		locked.TargetRAIDConfig = config
		switch {
		case len(config) == 0:
			return nil
		case locked.Interface("raid") == noRAID:
			return missing("%v", unsupported(locked, "raid", "RAID"))
		default:
			return checkRAIDConfig(config)
		}
	})
}

func checkRAIDConfig(config model.Object) error {
	known := members{}
	for name, property := range logicalDiskProperties {
		known[name] = property.shape
	}
	disks := listOf(1, objectOf(known, "raid_level", "size_gb"))
	if _, err := objectOf(members{"logical_disks": disks}, "logical_disks")("target_raid_config", config); err != nil {
		return err
	}
	roots := 0
	for _, disk := range listOfType[model.Object](config["logical_disks"]) {
		if disk["physical_disks"] != nil && disk["controller"] == nil {
			return invalid("A logical disk with physical_disks needs a controller.")
		}
		if disk["is_root_volume"] == true {
			roots++
		}
	}
	if roots > 1 {
		return invalid("%d logical disks have is_root_volume; the most is 1.", roots)
	}
	return nil
}

func describeLogicalDisks(_ *call, d *driver) (any, error) {
	if d.Interfaces["raid"][0] == noRAID {
		return nil, missing("The default raid interface of driver %s does not support RAID.", d.Name)
	}
	described := model.Object{}
	for name, property := range logicalDiskProperties {
		described[name] = property.description
	}
	return described, nil
}
