# What the head screen says.
string key               # names the state: name, home, arrange, human, restore, robot, keep, ...
string title
string sentence
string note
string ok                # what each button does; empty if nothing
string back
string show
string[] choices         # the roster, while a name is being picked
int32 selected
string participant
string task
string demo
