package find

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/conductor/find/query"
	"unironic/db/model"
)

func hardwareOf(node model.Node, inventory string) model.Object {
	return entries(&model.SearchSources{Node: node, Inventory: json.RawMessage(inventory)})[0].Hardware
}

func TestMemoryIsWhatIsInstalled(t *testing.T) {
	for megabytes, want := range map[int64]float64{
		262144: 256, 262000: 256, 257553: 256, 385500: 384, 1031700: 1024, 15900: 16, // a little is kept back
		244140: 256, 122070: 128, 183105: 192, // powers of ten
		253952: 248, 1032192: 1008, 261120: 255, 230000: 224.61, 512: 0.5,
	} {
		node := model.Node{Learned: model.Learned{MemoryMB: megabytes}}
		assert.InDelta(t, want, hardwareOf(node, "")[query.MemoryGB], 0, "%d MB", megabytes)
	}
	for _, memory := range []string{`{"physical_mb": 244140}`, `{"physical_mb": null, "total": 270065909760}`} {
		assert.InDelta(t, 256, hardwareOf(model.Node{}, `{"inventory": {"memory": `+memory+`}}`)[query.MemoryGB], 0, memory)
	}
	byClient := model.Node{Properties: model.Object{"memory_mb": "262000"}}
	assert.InDelta(t, 255.86, hardwareOf(byClient, "")[query.MemoryGB], 0)
}

func TestVendorIsTheMachinesMakerAndNotTheBMCs(t *testing.T) {
	node := model.Node{Properties: model.Object{"vendor": "AMI"}, Learned: model.Learned{Vendor: "AMI"}}
	assert.EqualValues(t, "AMI", hardwareOf(node, "")[query.Vendor], "nothing better is known")
	node.Learned.Manufacturer = "GIGABYTE"
	assert.EqualValues(t, "GIGABYTE", hardwareOf(node, "")[query.Vendor])
	node.Properties["vendor"] = "Acme"
	assert.EqualValues(t, "Acme", hardwareOf(node, "")[query.Vendor], "a client's word wins")
}
