package cli

import (
	"context"
	"os"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/kfctl/kfctl/internal/event"
	"github.com/kfctl/kfctl/internal/report"
	"github.com/kfctl/kfctl/internal/ui"
)

// terminal returns the descriptor of a stream that is a terminal able to draw.
func terminal(stream any) (int, bool) {
	file, ok := stream.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

func isTerminal(stream any) bool {
	_, ok := terminal(stream)
	return ok
}

func colourful(stream any) bool { return isTerminal(stream) && os.Getenv("NO_COLOR") == "" }

// interactive reports whether a person is there to watch and to answer.
func (c *cli) interactive() bool { return isTerminal(c.In) && isTerminal(c.Out) && isTerminal(c.Err) }

// progress runs long work, showing its events and asking its questions.
func (c *cli) progress(cmd *cobra.Command, title string, work func(context.Context, event.Console) error) error {
	format, err := c.format(report.Table, report.JSON)
	if err != nil {
		return err
	}
	attended := isTerminal(c.In) && isTerminal(c.Err)
	return ui.Run(cmd.Context(), ui.Options{
		In: c.In, Out: c.Out, Err: c.Err, Title: title, Interactive: attended,
		JSON: format == report.JSON, Verbose: c.app.Log.GetLevel() <= zerolog.DebugLevel,
	}, func(ctx context.Context, console event.Console) error {
		console.Unattended = !attended
		return work(ctx, console)
	})
}
