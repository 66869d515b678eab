// Package progress turns events into lines, for the commands and the dashboard alike.
package progress

// Stopping is said once when work is cancelled.
const Stopping = "Stopping: waiting for the current step to end safely."
