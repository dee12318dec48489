package v1

import (
	"net/http"
	"regexp"

	"unironic/api/rest"
	"unironic/conductor/steps"
	"unironic/db/model"
	"unironic/internal/access"
)

func (h *Handlers) virtualMediaRoutes() []rest.Route {
	const path = "/v1/nodes/{node}/vmedia"
	deviceType := rest.OneOf("cdrom", "disk", "floppy")
	list := h.onNode(func(r *rest.Request, n *node) (any, error) {
		slots, err := h.intake.AskBMC(r.Ctx, n.ID, steps.RequestMedia, nil, r.Caller())
		if err == nil && !n.SeenBy(r.Rights).Instance() {
			for _, slot := range rest.ListOfType[model.Object](slots) {
				slot["image"] = ""
			}
		}
		return slots, err
	})
	attach := h.onNode(func(r *rest.Request, n *node) (any, error) {
		return nil, h.intake.AttachMedia(r.Ctx, n.ID, r.Args.Text("device_type"), r.Args.Text("image_url"), r.Caller())
	})
	detach := h.onNode(func(r *rest.Request, n *node) (any, error) {
		return nil, h.intake.DetachMedia(r.Ctx, n.ID, r.Args.Texts("device_types"), r.Caller())
	})
	deviceTypes := rest.CommaListOf(deviceType)
	detachNamed := h.onNode(func(r *rest.Request, n *node) (any, error) {
		kinds, err := deviceTypes("device_types", r.Param("device_types"))
		if err != nil {
			return nil, err
		}
		return nil, h.intake.DetachMedia(r.Ctx, n.ID, rest.ListOfType[string](kinds), r.Caller())
	})
	return []rest.Route{
		{
			Method: http.MethodGet, Pattern: path, Rule: access.ReadNode,
			Status: http.StatusOK, Since: 93, Handle: list,
		},
		{
			Method: http.MethodPost, Pattern: path, Rule: access.Operate,
			Status: http.StatusNoContent, Since: 89,
			Args: rest.Members{
				"device_type": deviceType, "image_url": mediaURL,
				"image_download_source": rest.OneOf("http", "local", "swift"),
			},
			Required: []string{"device_type", "image_url"}, Handle: attach,
		},
		{
			Method: http.MethodDelete, Pattern: path, Rule: access.Operate,
			Status: http.StatusNoContent, Since: 89,
			Args: rest.Members{"device_types": deviceTypes}, Handle: detach,
		},
		{
			Method: http.MethodDelete, Pattern: path + "/{device_types}", Rule: access.Operate,
			Status: http.StatusNoContent, Since: 89, Handle: detachNamed,
		},
	}
}

var (
	urlScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://`)
	mediaURL  = rest.Shape(rest.AnyText).And(func(name string, value any) error {
		if !urlScheme.MatchString(value.(string)) {
			return rest.Invalid("%s must be a URL.", name)
		}
		return nil
	})
)
