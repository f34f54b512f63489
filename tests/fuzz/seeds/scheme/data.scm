#!/usr/bin/env tally-scheme
#| A #| nested |# comment. |# #;(skipped) ; To the end of the line.
'(1 -2 +3.5e10 1/4 #xFF #b-101 #e1.0 #i3 +inf.0 -nan.0 .5 ... + - a.b)
'[#t #false #\a #\space #\x3bb #\( "tab\t\x41;\
   joined" |two words| |\x7c;| λ]
'#0=(#(1 #1=(2) #1#) #u8(0 255) . #0#)
#!fold-case `(A ,@(list 1) ,2) #!no-fold-case
