package event

// Action is what happens to a resource.
type Action string

// The actions.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Delete  Action = "delete"
	Import  Action = "import"
	Forget  Action = "forget"
)

// Destructive reports whether something that exists is lost.
func (a Action) Destructive() bool { return a == Delete || a == Replace }

// Plan is a set of changes, to cloud resources or to objects in a cluster.
type Plan struct {
	Title   string   `json:"title"`
	Changes []Change `json:"changes"`
}

// Change is what will happen to one resource.
type Change struct {
	Address string  `json:"address"`
	Action  Action  `json:"action"`
	Fields  []Field `json:"fields,omitempty"`
	Reason  string  `json:"reason,omitempty"`
	Bills   string  `json:"bills,omitempty"` // what the cloud will charge for
}

// Field is one changed attribute. Secrets are masked before they get here.
type Field struct {
	Path   string `json:"path"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Unknown marks a value that only the apply will give.
	Unknown           bool `json:"unknown,omitempty"`
	ForcesReplacement bool `json:"forces_replacement,omitempty"`
}
