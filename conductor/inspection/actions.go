package inspection

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"unironic/db/model"
	"unironic/internal/boolean"
)

type effect struct {
	signature string
	run       func(i *inspection, args model.Object) error
}

var effects = map[string]effect{
	"fail":                  {"msg", fail},
	"log":                   {"msg level?", logMessage},
	"set-plugin-data":       {"path value", onPluginData(setMember)},
	"extend-plugin-data":    {"path value unique?", onPluginData(extendMember)},
	"unset-plugin-data":     {"path", onPluginData(deleteMember)},
	"set-attribute":         {"path value", onNode(setMember)},
	"extend-attribute":      {"path value unique?", onNode(extendMember)},
	"del-attribute":         {"path", onNode(deleteMember)},
	"set-port-attribute":    {"port_id path value", onPort(setMember)},
	"extend-port-attribute": {"port_id path value unique?", onPort(extendMember)},
	"del-port-attribute":    {"port_id path", onPort(deleteMember)},
	"set-capability":        {"name value", setCapability},
	"unset-capability":      {"name", unsetCapability},
	"add-trait":             {"name", addTrait},
	"remove-trait":          {"name", removeTrait},
	apiCallAction:           {"url headers? proxies? timeout? retries? backoff_factor?", noteAPICall},
}

type action struct {
	operation
	effect
}

func parseAction(source model.Object) (action, error) {
	name := model.Text(source, "op")
	a := action{effect: effects[name]}
	if a.run == nil {
		return a, fmt.Errorf("there is no action %q", name)
	}
	var err error
	a.operation, err = parseOperation(name, a.signature, source)
	return a, err
}

func fail(_ *inspection, args model.Object) error { return verdict(shorten(pythonText(args["msg"]))) }

func logMessage(i *inspection, args model.Object) error {
	level, err := parseLevel(model.Text(args, "level"))
	if err == nil {
		i.Logs = append(i.Logs, Log{Level: level, Text: shorten(pythonText(args["msg"]))})
	}
	return err
}

func parseLevel(level string) (string, error) {
	switch level = strings.ToLower(level); level {
	case "":
		return "info", nil
	case "debug", "info", "warning", "error", "critical":
		return level, nil
	}
	return "", errors.New("level must be debug, info, warning, error or critical")
}

func setCapability(i *inspection, args model.Object) error {
	name, value := model.Text(args, "name"), pythonText(args["value"])
	// A comma in a reported value would set further capabilities.
	if name == "" || strings.ContainsAny(name, ",:") || strings.Contains(value, ",") {
		return errors.New("a capability needs a name without commas or colons, and a value without commas")
	}
	replaceCapability(i.node, name, name+":"+value)
	return nil
}

func unsetCapability(i *inspection, args model.Object) error {
	replaceCapability(i.node, model.Text(args, "name"))
	return nil
}

var traitName = regexp.MustCompile(`^(CUSTOM|COMPUTE|HW_(ARCH|CPU|GPU|NIC|NUMA|PCI)|MISC|OWNER|STORAGE)_[A-Z0-9_]+$`)

func addTrait(i *inspection, args model.Object) error {
	const maxTraits = 50
	switch name := model.Text(args, "name"); {
	case !traitName.MatchString(name) || len(name) > maxLabel:
		return errors.New("name must be a standard trait, or CUSTOM_ followed by capitals, digits and underscores")
	case slices.Contains(i.node.Traits, name):
	case len(i.node.Traits) >= maxTraits:
		return fmt.Errorf("a node can have %d traits at most", maxTraits)
	default:
		i.node.Traits = append(i.node.Traits, name)
	}
	return nil
}

func removeTrait(i *inspection, args model.Object) error {
	i.node.Traits = slices.DeleteFunc(i.node.Traits, func(name string) bool { return name == model.Text(args, "name") })
	return nil
}

// edit changes the member of root at a path.
type edit func(root model.Object, path []string, args model.Object) error

func onPluginData(change edit) func(*inspection, model.Object) error {
	return func(i *inspection, args model.Object) error {
		path, err := splitPath(model.Text(args, "path"))
		if err != nil {
			return err
		}
		return change(i.Report.PluginData, path, args)
	}
}

func onNode(change edit) func(*inspection, model.Object) error {
	return func(i *inspection, args model.Object) error { return nodeFields(i.node).apply(change, args) }
}

func onPort(change edit) func(*inspection, model.Object) error {
	return func(i *inspection, args model.Object) error {
		port := i.port(model.Text(args, "port_id"))
		if port == nil {
			return errors.New("port_id is not the UUID or MAC of one of the node's ports")
		}
		return portFields(port).apply(change, args)
	}
}

func setMember(root model.Object, path []string, args model.Object) error {
	parent, err := parentOf(root, path)
	if err == nil {
		parent[path[len(path)-1]] = args["value"]
	}
	return err
}

func extendMember(root model.Object, path []string, args model.Object) error {
	parent, err := parentOf(root, path)
	if err != nil {
		return err
	}
	key := path[len(path)-1]
	items, ok := parent[key].([]any)
	if !ok && parent[key] != nil {
		return fmt.Errorf("%q is not a list", key)
	}
	unique, _ := boolean.Parse(args["unique"])
	if !unique || !slices.ContainsFunc(items, func(item any) bool { return reflect.DeepEqual(item, args["value"]) }) {
		parent[key] = append(items, args["value"])
	}
	return nil
}

// deleteMember accepts a member that is not there, so that a node can be inspected twice.
func deleteMember(root model.Object, path []string, _ model.Object) error {
	for _, key := range path[:len(path)-1] {
		root = object(root[key])
	}
	delete(root, path[len(path)-1])
	return nil
}

// parentOf returns the object that holds the end of a path, making the objects on the way.
func parentOf(root model.Object, path []string) (model.Object, error) {
	for _, key := range path[:len(path)-1] {
		if root[key] == nil {
			root[key] = model.Object{}
		}
		if root = object(root[key]); root == nil {
			return nil, fmt.Errorf("%q is not an object", key)
		}
	}
	return root, nil
}

func splitPath(text string) ([]string, error) {
	const maxDepth = 32
	path := strings.Split(text, ".")
	if strings.Contains(text, "/") {
		path = strings.Split(strings.Trim(text, "/"), "/")
	}
	if slices.Contains(path, "") || len(path) > maxDepth {
		return nil, errors.New("path must look like /extra/rack or extra.rack")
	}
	return path, nil
}
