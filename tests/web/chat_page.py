"""The chat page as a user sees it."""

from playwright.sync_api import expect

from citewell.sdk.testing import Answer


def search(*queries, **options):
    return Answer(calls=[("search_knowledge", {"query": query}) for query in queries], **options)


def payload(name, content, kind="application/octet-stream"):
    return {"name": name, "mimeType": kind, "buffer": content.encode() if isinstance(content, str) else content}


class ChatPage:
    def __init__(self, page):
        self.page = page
        self.box = page.get_by_role("textbox", name="Question")
        self.turns = page.locator("article")
        self.answer = self.turns.last.locator(".markdown")
        self.source = page.get_by_role("complementary", name="Source")
        self.chats = page.locator(".conversations").get_by_role("link")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def marker(self, number):
        return self.answer.locator(".marker", has_text=str(number)).first

    def send(self, question):
        self.box.fill(question)
        expect(self.button("Send")).to_be_enabled()
        self.box.press("Enter")

    def ask(self, question):
        self.send(question)
        expect(self.turns.last.locator(".question")).to_contain_text(question)
        self.wait_for_the_end()

    def wait_for_the_end(self):
        expect(self.turns.last).to_have_attribute("aria-busy", "false")

    def choose(self, menu, item):
        self.button(menu).click()
        self.button(item).last.click()

    def pick_files(self, button, files):
        with self.page.expect_file_chooser() as chooser:
            self.button(button).click()
        chooser.value.set_files(files)

    def confirm(self, action):
        """Waits until the dialog has closed, since the page behind it takes no input."""
        button = self.page.get_by_role("dialog").last.get_by_role("button", name=action, exact=True)
        dialog = button.locator("xpath=ancestor::dialog[1]").element_handle()
        button.click()
        dialog.wait_for_element_state("hidden")
