package plan

import (
	"unironic/db/model"
	"unironic/drivers/agent"
)

const (
	rescuePasswordKey = "rescue_password"
	rescueHashKey     = "hashed_rescue_password"
)

// RescueInfo is what a rescue adds to instance_info. It is nil without a password.
func RescueInfo(password string) (model.Object, error) {
	if password == "" {
		return nil, nil
	}
	hash, err := agent.HashPassword(password)
	if err != nil {
		return nil, model.Refuse(model.Invalid, "The rescue cannot begin: %v.", err)
	}
	return model.Object{rescuePasswordKey: password, rescueHashKey: hash}, nil
}

// DropRescueInfo is for a rescue that has ended, well or not. As in Ironic, the fake interface leaves the password.
func DropRescueInfo(node *model.Node) {
	if Implementation(node, "rescue") != FakeInterface {
		delete(node.InstanceInfo, rescuePasswordKey)
		delete(node.InstanceInfo, rescueHashKey)
	}
}
