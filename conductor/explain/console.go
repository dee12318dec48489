package explain

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/internal/redact"
	"unironic/internal/terminal"
)

const (
	lastLines   = 8
	longestLine = 240
	// runningTail is how much is read of a recording that runs. The dashboard asks every two seconds.
	runningTail = 32 << 10
	// omitted stands for lines that a quote leaves out.
	omitted = "[...]"
)

// Console is what the machine printed in the boot that has failed, or is under way.
type Console struct {
	Operation string `json:"operation"`
	// Lines are the last ones, after any earlier that say why the kernel stopped. They are printable text.
	Lines []string `json:"lines,omitempty"`
	// Note says why nothing, or not all, was recorded.
	Note string `json:"note,omitempty"`
	// Path is where the API serves the whole recording.
	Path string `json:"path,omitempty"`
}

// Recording is a console's output that is kept from one run.
type Recording struct {
	ID        int64      `json:"id"`
	Operation string     `json:"operation"`
	RequestID string     `json:"request_id,omitempty"`
	StartedAt time.Time  `json:"started_at"`
	EndedAt   *time.Time `json:"ended_at,omitempty"`
	Outcome   string     `json:"outcome"`
	Size      int64      `json:"size"`
	Path      string     `json:"path"`
}

// RecordingToQuote returns the recording of the boot that is under way, or whose failure the node shows, or else nil.
func (e *Explanation) RecordingToQuote(recordings []model.Recording) *model.Recording {
	if len(recordings) == 0 {
		return nil
	}
	newest := &recordings[len(recordings)-1]
	var ownSteps []StepRun
	for _, run := range e.Timeline {
		if run.belongsTo(newest) {
			ownSteps = append(ownSteps, run)
		} else if movesState(run) && run.StartedAt.After(newest.StartedAt) {
			return nil
		}
	}
	showsFailure := e.Cause.Severity == model.Failure || e.Deleted ||
		newest.Operation == model.OpReconfigure && e.LastError != ""
	// The steps of an old run may be gone.
	booted := len(ownSteps) == 0 && newest.Size > 0 || slices.ContainsFunc(ownSteps, bootsMachine)
	if !booted || newest.Outcome == model.StepDone || newest.EndedAt != nil && !showsFailure {
		return nil
	}
	return newest
}

func movesState(run StepRun) bool {
	return !slices.Contains([]model.Operation{model.OpPower, model.OpReconfigure, model.OpCleanUpAbort},
		model.Operation(run.Operation))
}

func bootsMachine(run StepRun) bool {
	return run.Name == plan.StepWaitForAgent || run.Outcome == model.StepDone && slices.Contains(
		[]string{plan.StepStartMachine, plan.StepPowerOn, plan.StepRestart, plan.StepSoftRestart}, run.Name)
}

// AddRecordings is only for a caller who may see consoles. output is that of RecordingToQuote, if there is one.
func (e *Explanation) AddRecordings(d *model.NodeDetails, recordings []model.Recording, output []byte) {
	for _, r := range recordings {
		if r.Size > 0 {
			listed := Recording{
				ID: r.ID, Operation: string(r.Operation), RequestID: r.RequestID, StartedAt: r.StartedAt,
				EndedAt: r.EndedAt, Outcome: r.Outcome, Size: r.Size, Path: e.recordingPath(r.ID),
			}
			if r.EndedAt == nil {
				listed.Outcome = "running"
			}
			e.Recordings = append(e.Recordings, listed)
		}
	}
	quoted := e.RecordingToQuote(recordings)
	if quoted == nil {
		e.suggestRecording(d.Node)
		return
	}
	if quoted.EndedAt == nil {
		output = output[max(len(output)-runningTail, 0):]
	}
	lines := slices.DeleteFunc(terminal.Lines(output), func(line string) bool { return line == "" })
	isMachines := func(line string) bool { return !strings.HasPrefix(line, model.ConsoleNotePrefix) }
	late := e.connectedLate(quoted)
	if !slices.ContainsFunc(lines, isMachines) {
		e.Console = &Console{Operation: string(quoted.Operation), Note: whyNothing(quoted, late)}
		return
	}
	e.Console = &Console{Operation: string(quoted.Operation), Path: e.recordingPath(quoted.ID)}
	var secrets []string
	if d.Node != nil {
		secrets = d.Node.Secrets()
	}
	for _, line := range quote(lines) {
		if line = redact.Quote(line, secrets...); len(line) > longestLine {
			line = redact.Line(line, longestLine)
		}
		e.Console.Lines = append(e.Console.Lines, line)
	}
	hasItsBeginning := quoted.Size < model.ConsoleBytesKept/2
	if quoted.Trouble != "" {
		e.Console.Note = "Some output may be missing. " + quoted.Trouble
	} else if e.Problem == agentSilent && hasItsBeginning && !slices.ContainsFunc(lines, kernelLine.MatchString) {
		e.Console.Note = "No kernel wrote to this port. If one was started, " + kernelConsoleAdvice + late
	}
	e.Advice = strings.NewReplacer("The machine's console", "The recorded console",
		"the machine's console", "the recorded console").Replace(e.Advice)
}

// connectedLate returns a sentence to add if the console may have missed the beginning of the boot.
func (e *Explanation) connectedLate(r *model.Recording) string {
	for _, run := range e.Timeline {
		if run.belongsTo(r) && bootsMachine(run) && r.LiveAt != nil && r.LiveAt.After(run.StartedAt) {
			return fmt.Sprintf(" Or the output came too early: the console was connected %.1f s after the machine "+
				"was told to start.", r.LiveAt.Sub(run.StartedAt).Seconds())
		}
	}
	return ""
}

func (run StepRun) belongsTo(r *model.Recording) bool {
	return run.Operation == string(r.Operation) && run.RequestID == r.RequestID
}

func (e *Explanation) recordingPath(id int64) string {
	return fmt.Sprintf("/unironic/nodes/%s/recordings/%d", e.UUID, id)
}

// suggestRecording follows advice to look at a console that nobody has seen.
func (e *Explanation) suggestRecording(node *model.Node) {
	if node == nil || plan.ProtocolOf(node, "power") == nil || e.Cause.Severity != model.Failure ||
		!strings.Contains(e.Cause.Text, "the machine's console") && e.Problem != agentSilent {
		return
	}
	for _, run := range slices.Backward(e.Timeline) {
		if movesState(run) {
			e.Console = &Console{
				Operation: run.Operation, Note: "Not recorded. With --record-consoles, its last lines would be here.",
			}
			return
		}
	}
}

const kernelConsoleAdvice = "add console=ttyS0,115200 (ttyS1 on many servers) to --kernel-params, " +
	"or to the node's kernel_append_params."

func whyNothing(r *model.Recording, late string) string {
	switch running := r.EndedAt == nil; {
	case r.Trouble != "":
		return "Nothing was recorded. " + r.Trouble
	case running && r.LiveAt != nil:
		return "Nothing has been printed so far."
	case running:
		return "Connecting to the BMC."
	case r.LiveAt != nil:
		return "The machine printed nothing while the console was connected. Switch on serial redirection in its " +
			"firmware, and " + kernelConsoleAdvice + late
	default:
		return "Nothing was recorded: the work ended before the console was connected."
	}
}

var kernelLine = regexp.MustCompile(`Linux version |\[ *\d+\.\d{6}\]`)

// fatalWords begin the lines in which Linux or its initramfs gives up. A stack trace or a reboot may follow them.
var fatalWords = []string{
	"Initramfs unpacking failed", "BUG: ", "Out of memory: ", "dracut: FATAL", "Entering emergency mode", panicWords,
}

const panicWords = "Kernel panic - not syncing"

// quote picks the last lines, the last of each kind of fatal line, and the line that led to a panic.
func quote(lines []string) (picked []string) {
	wanted := map[int]bool{}
	for _, words := range fatalWords {
		for i, line := range slices.Backward(lines) {
			// The kernel repeats a panic's reason after the trace. "DEBUG: " is no bug.
			if (strings.HasPrefix(line, words) || strings.Contains(line, " "+words)) && !strings.Contains(line, "[ end ") {
				wanted[i], wanted[i-1] = true, wanted[i-1] || words == panicWords
				break
			}
		}
	}
	last := -1
	for i, line := range lines {
		if !wanted[i] && i < len(lines)-lastLines {
			continue
		}
		if last >= 0 && last < i-1 {
			picked = append(picked, omitted)
		}
		picked, last = append(picked, line), i
	}
	return picked
}
