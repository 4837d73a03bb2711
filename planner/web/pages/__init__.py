"""The pages for people. A form is answered with a piece of HTML, which forms.js puts in place."""
