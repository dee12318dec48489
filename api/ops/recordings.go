package ops

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"unironic/api/rest"
	"unironic/conductor/explain"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/internal/access"
	"unironic/internal/terminal"
)

func (h *Handlers) recordingRoutes() []rest.Route {
	return []rest.Route{{
		Method: http.MethodGet, Pattern: "/unironic/nodes/{node}/recordings/{id}", Rule: access.UseConsole,
		Status: http.StatusOK, Args: rest.Members{"raw": rest.LooseBool}, Handle: h.downloadRecording,
	}}
}

// addRecordings gives a reader nothing, since a console may show secrets that we do not know.
func (h *Handlers) addRecordings(
	r *rest.Request, node catalog.NodeEver, details *model.NodeDetails, explanation *explain.Explanation,
) error {
	if !r.Rights.May(access.UseConsole, node.Holders) {
		return nil
	}
	recordings, err := h.scope(r).Recordings(r.Ctx, node)
	if err != nil {
		return err
	}
	var output []byte
	if quoted := explanation.RecordingToQuote(recordings); quoted != nil {
		if output, err = h.scope(r).RecordedOutput(r.Ctx, node, quoted.ID); err != nil &&
			!model.Refused(err, model.NotFound) {
			return err
		}
	}
	explanation.AddRecordings(details, recordings, output)
	return nil
}

func (h *Handlers) downloadRecording(r *rest.Request) (any, error) {
	node, err := h.nodeEver(r)
	if err != nil {
		return nil, err
	}
	id, err := strconv.ParseInt(r.Param("id"), 10, 64)
	if err != nil {
		return nil, rest.NotFound("The node has no console recording %q.", model.Brief(r.Param("id")))
	}
	output, err := h.scope(r).RecordedOutput(r.Ctx, node, id)
	if err != nil {
		return nil, err
	}
	file, extension := rest.File{MediaType: "application/octet-stream", Content: output}, "raw"
	if !r.Args.Flag("raw") {
		text := strings.Join(append(terminal.Lines(output), ""), "\n")
		file, extension = rest.File{MediaType: "text/plain; charset=utf-8", Content: []byte(text)}, "txt"
	}
	r.SetHeader("Content-Disposition", fmt.Sprintf(`attachment; filename="console-%d.%s"`, id, extension))
	r.SetHeader("Cache-Control", "no-store")
	return file, nil
}
