//go:build !unix

package rig

import "syscall"

// ownTerminal is never reached: there is no pseudo-terminal to open.
func ownTerminal() *syscall.SysProcAttr { return nil }
