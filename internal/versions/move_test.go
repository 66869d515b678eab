package versions

import (
	"fmt"
	"testing"
)

// meaning is all that a file says, with no lines.
func meaning(f *File, moved map[string]Version) string {
	text := fmt.Sprintln(f.WarnDays)
	for _, pin := range f.Pins {
		if to, ok := moved[pin.Cloud]; ok {
			pin.Kubernetes = to
		}
		text += fmt.Sprintln(pin.Cloud, pin.Kubernetes, pin.Region, pin.Project, pin.Channel, pin.Support)
	}
	for _, component := range append(f.Addons, f.Tools...) {
		text += fmt.Sprintln(component.Name, component.Version)
	}
	return text
}

func FuzzMove(f *testing.F) {
	f.Add("clouds:\n  aws: 1.30 # 1.30\n  gke: {kubernetes: '1.30', channel: stable}\ntools: {kubectl: 1.30}\n", uint8(1))
	f.Add("\ufeffclouds: {aws: &a \"1.30\", google: *a, do: !!str 1.30}\r\n", uint8(6))
	f.Add("# a\r# b\nclouds:\n  aws: 1.30\n  google: 1.30\n", uint8(1))
	f.Add("# a\u2028# b\nclouds:\n  aws: 1.30\n  google: 1.30\n", uint8(1))
	f.Add("clouds:\n  aws: &a {kubernetes: 1.30}\n  google: *a\n", uint8(2))
	f.Add("clouds: {aws: \"1\\x2e30\", google: \"1.30\"}\n", uint8(1))
	calendar, err := LoadCalendar()
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string, chosen uint8) {
		before, err := decodeWith(calendar, []byte(text))
		if err != nil {
			return
		}
		moved := map[string]Version{}
		for i, pin := range before.Pins {
			if chosen>>i&1 == 1 {
				moved[pin.Cloud] = MustParse("1.40")
			}
		}
		edit, err := before.Move(moved)
		if err != nil {
			return
		}
		if after, err := decodeWith(calendar, edit.After); err != nil || meaning(after, nil) != meaning(before, moved) {
			t.Fatalf("moving %v in %q gave %q: %v", moved, text, edit.After, err)
		}
	})
}
