package ui

import (
	"os"

	"golang.org/x/term"
)

// IsTerminal reports whether a stream is a terminal able to draw.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(file.Fd()))
}

// Size is a terminal's columns and rows, and zero for any other stream.
func Size(stream any) (width, height int) {
	if IsTerminal(stream) {
		width, height, _ = term.GetSize(int(stream.(*os.File).Fd()))
	}
	return width, height
}
