package v1

import (
	"math"
	"net/http"

	"unironic/api/rest"
	"unironic/conductor/intake"
	"unironic/db/model"
	"unironic/internal/access"
)

// logicalDiskProperties are the members of a logical disk, as checked and as described to clients.
var logicalDiskProperties = map[string]struct {
	shape       rest.Shape
	description string
}{
	"raid_level": {
		rest.OneOf("JBOD", "0", "1", "2", "5", "6", "1+0", "5+0", "6+0"),
		"The RAID level, as a string: JBOD, 0, 1, 2, 5, 6, 1+0, 5+0 or 6+0. Required.",
	},
	"size_gb": {
		rest.Either(`a whole number or "MAX"`, rest.Integer(0, math.MaxInt64), rest.OneOf("MAX")),
		"The size in GiB, or MAX for all the space that is left. Required.",
	},
	"volume_name":    {rest.AnyText, "A name for the logical disk. Optional."},
	"is_root_volume": {rest.StrictBool, "Whether the image goes on this disk; at most one can be. Optional."},
	"share_physical_disks": {
		rest.StrictBool, "Whether other logical disks may use the same physical disks. Optional.",
	},
	"disk_type": {rest.OneOf("hdd", "ssd"), "The kind of physical disk to use: hdd or ssd. Optional."},
	"interface_type": {
		rest.OneOf("sata", "scsi", "sas"), "The bus of the physical disks: sata, scsi or sas. Optional.",
	},
	"number_of_physical_disks": {
		rest.Integer(1, math.MaxInt32),
		"How many physical disks to use; by default the fewest for the level. Optional.",
	},
	"controller": {
		rest.AnyText, "The controller to use, or software. Required with physical_disks, otherwise optional.",
	},
	"physical_disks": {
		rest.Either("a list of names, or of at least two device hints", rest.ListOf(0, rest.AnyText),
			rest.ListOf(2, rest.AnyObject)),
		"The physical disks to use: the controller's names for them, or device hints for software RAID. Optional.",
	},
}

func (h *Handlers) raidRoutes() []rest.Route {
	return []rest.Route{
		{
			Method: http.MethodPut, Pattern: "/v1/nodes/{node}/states/raid", Rule: access.Configure,
			Status: http.StatusNoContent, Since: 12, EarlyStatus: http.StatusNotAcceptable, Document: true,
			Handle: h.onNode(h.setTargetRAID),
		},
		{
			Method: http.MethodGet, Pattern: "/v1/drivers/{driver}/raid/logical_disk_properties", Rule: access.ReadSystem,
			Status: http.StatusOK, Since: 12, EarlyStatus: http.StatusNotAcceptable,
			Handle: h.onDriver(describeLogicalDisks),
		},
	}
}

func (h *Handlers) setTargetRAID(r *rest.Request, n *node) (any, error) {
	config, ok := r.Body.(model.Object)
	if !ok {
		return nil, rest.Invalid("The request body must be a JSON object.")
	}
	request := intake.RAIDRequest{Config: config, ArgumentErr: checkRAIDConfig(config)}
	return nil, h.intake.SetTargetRAID(r.Ctx, n.ID, request, r.Caller())
}

func checkRAIDConfig(config model.Object) error {
	known := rest.Members{}
	for name, property := range logicalDiskProperties {
		known[name] = property.shape
	}
	disks := rest.ListOf(1, rest.ObjectOf(known, "raid_level", "size_gb"))
	shape := rest.ObjectOf(rest.Members{"logical_disks": disks}, "logical_disks")
	if _, err := shape("target_raid_config", config); err != nil {
		return err
	}
	roots := 0
	for _, disk := range rest.ListOfType[model.Object](config["logical_disks"]) {
		if disk["physical_disks"] != nil && disk["controller"] == nil {
			return rest.Invalid("A logical disk with physical_disks needs a controller.")
		}
		if disk["is_root_volume"] == true {
			roots++
		}
	}
	if roots > 1 {
		return rest.Invalid("%d logical disks have is_root_volume; the most is 1.", roots)
	}
	return nil
}

func describeLogicalDisks(_ *rest.Request, d *driver) (any, error) {
	if d.Interfaces["raid"][0] == intake.NoRAID {
		return nil, rest.NotFound("The default raid interface of driver %s does not support RAID.", d.Name)
	}
	described := model.Object{}
	for name, property := range logicalDiskProperties {
		described[name] = property.description
	}
	return described, nil
}
