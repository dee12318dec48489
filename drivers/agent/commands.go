package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	fastjson "github.com/segmentio/encoding/json"

	"unironic/drivers"
)

// Status says how far a command has come.
type Status string

// VersionMismatch means that the agent's hardware managers changed since the steps were listed.
const (
	Running         Status = "RUNNING"
	Succeeded       Status = "SUCCEEDED"
	Failed          Status = "FAILED"
	VersionMismatch Status = "CLEAN_VERSION_MISMATCH"
)

// Command is the agent's record of something it was asked to do.
type Command struct {
	ID string
	// Name has no extension prefix: "execute_deploy_step".
	Name   string
	Status Status
	// Error is the agent's own words, bounded and without the token.
	Error string
	// Result is what the step or the command returned; nil for nothing.
	Result json.RawMessage
}

type commandRecord struct {
	ID     string          `json:"id"`
	Name   string          `json:"command_name"`
	Status Status          `json:"command_status"`
	Error  json.RawMessage `json:"command_error"`
	Result json.RawMessage `json:"command_result"`
}

// Commands lists all that the agent has run since it booted, oldest first.
func (c *Client) Commands(ctx context.Context) ([]Command, error) {
	const doing = "list commands"
	var listing struct {
		Commands []commandRecord `json:"commands"`
	}
	if err := c.exchange(ctx, http.MethodGet, url.Values{}, nil, &listing); err != nil {
		return nil, c.failed(doing, err)
	}
	// A missing list must not count as an empty one, which would mean that no image has been written yet.
	if listing.Commands == nil {
		return nil, c.failed(doing, fmt.Errorf("%w: the answer has no list of commands", drivers.ErrUnreachable))
	}
	commands := make([]Command, len(listing.Commands))
	for i, record := range listing.Commands {
		var err error
		if commands[i], err = c.command(record); err != nil {
			return nil, c.failed(doing, err)
		}
	}
	return commands, nil
}

// send runs a command. A command that the agent reports as failed is not an error here.
func (c *Client) send(ctx context.Context, name string, params map[string]any, wait bool) (Command, error) {
	if params == nil {
		params = map[string]any{}
	}
	// json.Marshal would hold a config drive twice.
	payload, err := fastjson.Append(nil, map[string]any{"name": name, "params": params}, fastjson.SortMapKeys)
	if err != nil {
		return Command{}, fmt.Errorf("encode the parameters: %w", err)
	}
	var record commandRecord
	query := url.Values{"wait": {strconv.FormatBool(wait)}}
	if err := c.exchange(ctx, http.MethodPost, query, payload, &record); err != nil {
		return Command{}, err
	}
	return c.command(record)
}

// call runs a command to its end and decodes its result into out, unless that is nil.
func (c *Client) call(ctx context.Context, name string, params map[string]any, out any) error {
	command, err := c.send(ctx, name, params, true)
	switch {
	case err != nil:
		return err
	case command.Status != Succeeded:
		return command.failure()
	case out == nil || command.Result == nil:
		return nil
	}
	if err := decode(command.Result, out); err != nil {
		return errors.New("unexpected result: " + c.quote(err.Error()))
	}
	return nil
}

func (c Command) failure() error {
	return fmt.Errorf("the command is %s: %s", c.Status, c.Error)
}

func (c *Client) command(record commandRecord) (Command, error) {
	command := Command{
		ID:     record.ID,
		Name:   record.Name[strings.LastIndex(record.Name, ".")+1:],
		Status: record.Status,
		Error:  c.quote(errorText(record.Error)),
		Result: record.Result,
	}
	switch command.Status {
	case Running, Succeeded, Failed, VersionMismatch:
	case "VERSION_MISMATCH": // The spelling that the agent's source announces.
		command.Status = VersionMismatch
	default:
		return Command{}, fmt.Errorf("%w: unknown command status %q",
			drivers.ErrUnreachable, c.quote(string(record.Status)))
	}

	var parts map[string]json.RawMessage
	if kind, ok := executedKind(command.Name); ok && json.Unmarshal(record.Result, &parts) == nil {
		command.Result = parts[string(kind)+"_result"]
	}
	if string(command.Result) == "null" {
		command.Result = nil
	}
	return command, nil
}

func decode(raw json.RawMessage, out any) error {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	return decoder.Decode(out)
}
