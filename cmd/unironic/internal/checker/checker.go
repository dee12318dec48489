// Package checker holds the check command, which says whether a machine can be deployed. Package probe asks the BMC, and
// package screen lays out the report; this one has the flags, the questions and the ISO of an exercise.
package checker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"unironic/cmd/unironic/internal/person"
	"unironic/cmd/unironic/internal/screen"
	"unironic/drivers/probe"
)

const leastTimeout = 100 * time.Millisecond

type options struct {
	probe               probe.Options
	username, password  string
	driverInfo          []string
	json, exercise, yes bool
	isoAddress, record  string
}

// Command returns the check command.
func Command() *cobra.Command { return new(options).command() }

func (o *options) command() *cobra.Command {
	command := &cobra.Command{
		Use:   "check ADDRESS",
		Short: "Say whether a server will work, and how to enrol it",
		Long: "Say whether a server will work, and how to enrol it. It needs no service and no database.\n\n" +
			"ADDRESS is the BMC's: a host, a URL, ipmi://HOST, or a metal3 address. For a bare host,\n" +
			"Redfish is tried and then IPMI. On a terminal, a missing login is asked for.\n\n" +
			"Without --exercise it writes nothing to the machine. It exits with 0 if there is a way to deploy.",
		Example: "  unironic check 192.0.2.7 --username root\n" +
			"  unironic check ipmi://192.0.2.7 --username root --json | jq .features\n" +
			"  unironic check redfish-virtualmedia://192.0.2.7/redfish/v1/Systems/1 --exercise",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one address, such as 192.0.2.7, https://bmc.example or ipmi://192.0.2.7")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			user := person.At(command.InOrStdin(), command.ErrOrStderr())
			target, err := o.target(args[0])
			if err == nil {
				err = o.validate()
			}
			if err == nil && command.Flags().Changed("record") {
				err = validateRecord(o.record, target)
			}
			if err == nil {
				err = o.addLogin(&target, user, command.Flags().Changed("password"))
			}
			if err != nil {
				return err
			}
			return o.run(command.Context(), target, user, command.OutOrStdout())
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.username, "username", "", "`NAME` of the BMC's account")
	flags.StringVar(&o.password, "password", "",
		"its `PASSWORD`; other users of this host can see a flag, so prefer the variable or the prompt")
	flags.BoolVar(&o.json, "json", false, "print JSON")
	flags.BoolVar(&o.exercise, "exercise", false,
		"really try a power cycle, a boot override and virtual media, and put everything back")
	flags.BoolVar(&o.yes, "yes", false, "exercise without asking, even if the machine is on")
	flags.StringVar(&o.isoAddress, "iso-address", "",
		"`HOST[:PORT]` at which the BMC reaches this host, for the exercise's ISO "+
			"(default: the address that faces the BMC, and a free port)")
	flags.StringVar(&o.record, "record", "",
		"save the BMC's Redfish tree in this `FILE`, without credentials, addresses or serial numbers, for sim --replay")
	flags.StringVar(&o.probe.VerifyCA, "redfish-verify-ca", "",
		"`BOOL|PATH`: send no password unless the certificate passes against the system's roots, or a PEM file or folder "+
			"(default: report on the certificate, and go on)")
	flags.StringArrayVar(&o.driverInfo, "driver-info", nil,
		"another `KEY=VALUE` of a node's driver_info, such as ipmi_cipher_suite=3; may be repeated")
	flags.DurationVar(&o.probe.Timeout, "timeout", probe.DefaultTimeout,
		"how long to wait for the BMC's first answer; an exercise waits in proportion")
	return command
}

func (o *options) target(address string) (probe.Target, error) {
	target, err := probe.ParseAddress(address)
	if err != nil {
		return target, err
	}
	for _, pair := range o.driverInfo {
		key, value, paired := strings.Cut(pair, "=")
		if !paired {
			return target, errors.New("--driver-info: give KEY=VALUE, such as ipmi_cipher_suite=3")
		}
		if err := target.Set(key, value); err != nil {
			return target, fmt.Errorf("--driver-info: %w", err)
		}
	}
	return target, nil
}

func (o *options) validate() error {
	if _, _, err := parseISOAddress(o.isoAddress); err != nil {
		return err
	}
	if o.probe.Timeout < leastTimeout || o.probe.Timeout > time.Hour {
		return fmt.Errorf("--timeout must be from %s to 1h", leastTimeout)
	}
	return nil
}

// addLogin prefers a login in the address. A user without a password is not tried, since that would count as a failure.
func (o *options) addLogin(target *probe.Target, user *person.Person, passwordGiven bool) (err error) {
	if target.Username == "" {
		target.Username = strings.TrimSpace(o.username)
	}
	if target.Password == "" {
		target.Password = strings.TrimRight(o.password, "\r\n")
	}
	if target.Username == "" && user.CanAnswer() {
		if target.Username, err = user.Ask("User name at the BMC: "); err != nil {
			return err
		}
	}
	switch {
	case target.Username == "" || target.Password != "" || passwordGiven:
	case user.CanAnswer():
		target.Password, err = user.AskSecret("Password: ")
	default:
		err = errors.New("there is no password: set " + probe.PasswordVariable + " or --password")
	}
	return err
}

func (o *options) run(ctx context.Context, target probe.Target, user *person.Person, out io.Writer) error {
	o.probe.Progress = user.Status
	defer user.Status("")
	bmc, err := probe.Connect(ctx, target, o.probe)
	if err != nil {
		return err
	}
	defer bmc.Close(ctx)
	report, err := bmc.Read(ctx)
	if err != nil {
		return err
	}
	var notExercised error
	if o.exercise && bmc.Machine != nil {
		report, notExercised = o.runExercise(ctx, bmc, report, user)
	}
	user.Status("")
	display := screen.On(out)
	display.JSON = o.json
	shown := display.Check(report)
	var notRecorded error
	if o.record != "" {
		notRecorded = record(ctx, bmc, o.record, user)
	}
	return errors.Join(notExercised, failure(report), shown, notRecorded)
}

// runExercise returns the report of reading if nothing is tried.
func (o *options) runExercise(
	ctx context.Context, bmc *probe.BMC, read probe.Report, user *person.Person,
) (probe.Report, error) {
	exercise, err := bmc.Prepare(ctx)
	if err != nil {
		return read, err
	}
	var iso *isoServer
	if exercise.NeedsISO() {
		if iso, err = serveISO(ctx, bmc.Target.Host, o.isoAddress); err != nil {
			return read, fmt.Errorf("nothing is tried, since the ISO cannot be served: %w", err)
		}
		defer iso.close()
	}
	user.Tell(fmt.Sprintf("--exercise tries power, the boot override and virtual media at %s, and puts them back.",
		bmc.Target.Address()))
	user.Tell(exercise.Warnings()...)
	if !o.yes && !user.Agrees(ctx, o.probe.Timeout) {
		return read, errors.New("nothing is tried, since the answer was not yes; --yes goes ahead without asking")
	}
	// Neither a lost terminal nor a closed pipe may end the process before the machine is put back.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer stop()
	defer context.AfterFunc(ctx, func() {
		user.Tell("Putting the machine back. Interrupt again to leave it as it is now.")
	})()
	tried, err := exercise.Run(ctx, iso)
	if err != nil {
		return read, err
	}
	return tried, nil
}

// failure is the reason for an exit status other than 0. It stands alone, since the report may have gone to a file.
func failure(report probe.Report) error {
	switch e := report.Exercise; {
	case e != nil && len(e.NotRestored) > 0:
		return errors.New("the machine is not as it was. " + screen.Printable(strings.Join(e.NotRestored, ". ")))
	case e != nil && e.Interrupted:
		return errors.New("the exercise was interrupted, and the machine is as it was")
	case report.Problem == nil:
		return nil
	}
	return errors.New(report.Problem.Code.At(screen.Printable(report.Address)))
}
