package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/db/model"
)

func TestWhatElseIronicObjectsTo(t *testing.T) {
	t.Parallel()
	both := instanceInfo(`'boot_iso': 'http://i'`)
	for name, test := range map[string]struct {
		kind string
		node func(*model.Node)
		says string
	}{
		"nothing":             {"deploy", all(), ""},
		"no rescue password":  {"rescue", using("rescue", "agent"), "rescue_password"},
		"one":                 {"rescue", all(using("rescue", "agent"), instanceInfo(`'rescue_password': 'p'`)), ""},
		"half a hash":         {"deploy", instanceInfo(`'image_os_hash_algo': 'sha256'`), "or neither"},
		"a disk label":        {"deploy", properties(`'capabilities': 'disk_label:sun'`), "gpt and msdos"},
		"secure boot":         {"deploy", instanceInfo(`'capabilities': {'secure_boot': 'maybe'}`), "true and false"},
		"two images":          {"boot", all(both, using("boot", "ipxe")), "remove one"},
		"a ramdisk, no boot":  {"deploy", all(using("deploy", "ramdisk"), using("boot", "fake")), "cannot boot"},
		"a fake deploy is ok": {"deploy", all(both, using("deploy", "fake")), ""},
	} {
		assertError(t, IronicObjects(test.kind, newNode(test.node)), test.says, name)
	}
}

func TestTheHostsThatNeedNoProxy(t *testing.T) {
	t.Parallel()
	for list, valid := range map[string]bool{
		`''`: true, `null`: true, `'a.example, .b.example:8080,192.0.2.1,'`: true, `'::1'`: true,
		`'*.example'`: false, `'192.0.2.0/24'`: false, `'a..b'`: false, `'-a'`: false, `['a']`: false,
	} {
		node := newNode(driverInfo(`'image_no_proxy': ` + list))
		err := IronicObjects("deploy", node)
		assert.Equal(t, valid, err == nil, "%s: %v", list, err)
		_, err = service.ImageRequest(node)
		assert.NoError(t, err, "%s keeps no deploy from going on", list)
	}
}

func TestAMarkedKernelIsBootedAndNoDiskWritten(t *testing.T) {
	t.Parallel()
	pair := all(using("deploy", "autodetect"), instanceInfo(`'kernel': 'k', 'ramdisk': 'r'`))
	assert.Equal(t, "direct", Implementation(newNode(pair), "deploy"))
	assert.Equal(t, "ramdisk", Implementation(newNode(pair, instanceInfo(`'ironic_ramdisk_deploy': 'True'`)), "deploy"))
}
